// The reporter that hook.cjs adds to Vitest's command line.
import { createRequire } from 'node:module';
import { realpathSync } from 'node:fs';
import { pathToFileURL } from 'node:url';

const { say, report, choosesReporter, isNarrowed, program } = globalThis[Symbol.for('trantor.census')];

// A reporter on the command line replaces those of the project's settings, so they are put back.
async function configuredReporters(vitest) {
  const configured = [(vitest.vite ?? vitest.server).config.test?.reporters ?? []].flat();
  if (configured.length === 0) return [];
  const resolve = (name) => pathToFileURL(createRequire(realpathSync(program)).resolve(name)).href;
  const { ReportersMap } = await import(resolve('vitest/node')).then((api) =>
    api.ReportersMap ? api : import(resolve('vitest/reporters')),
  );
  const load = (name) => (vitest.import ? vitest.import(name) : vitest.runner.executeId(name));
  return Promise.all(
    configured.map(async (reporter) => {
      const [name, options = {}] = [reporter].flat();
      if (typeof name !== 'string') return reporter;
      const Reporter = ReportersMap[name] ?? (await load(name === 'html' ? '@vitest/ui/reporter' : name)).default;
      return new Reporter(options);
    }),
  );
}

function reportTask(file, task, titles) {
  const { state = task.mode, errors = [] } = task.result ?? {};
  const message = errors.map((error) => error.message).join('\n');
  if (task.tasks) {
    if (message) report(file, titles, 'failed', message);
    for (const inner of task.tasks) reportTask(file, inner, [...titles, inner.name]);
    return;
  }
  const end = { pass: task.fails ? 'skipped' : 'passed', fail: 'failed', skip: 'skipped', todo: 'skipped' }[state];
  if (end) report(file, titles, end, message);
}

export default class {
  async onInit(vitest) {
    this.vitest = vitest;
    for (const { config } of [vitest, ...(vitest.projects ?? [])]) config.bail = 0;
    if (isNarrowed) {
      vitest.config.passWithNoTests = true;
      if (vitest.coverageProvider?.options) vitest.coverageProvider.options.thresholds = undefined;
    }
    const theirs = choosesReporter ? [] : await configuredReporters(vitest).catch(() => []);
    if (theirs.length > 0) {
      vitest.reporters = [this, ...theirs];
      await Promise.all(theirs.map((reporter) => reporter.onInit?.(vitest)));
    }
  }

  onTestRunEnd() {
    for (const file of this.vitest.state.getFiles()) {
      // Several projects can run one file.
      say('runner', { name: 'vitest' });
      reportTask(file.filepath, file, []);
    }
  }

  // Before Vitest 3.
  onFinished() {
    this.onTestRunEnd();
  }
}
