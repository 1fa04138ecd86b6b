// Reports the tests of Jest, Vitest, Mocha and node:test to Trantor. Every Node program of the gate
// loads it, old versions too. src/census/protocol.rs has the format.
'use strict';
const EventEmitter = require('events');
const Module = require('module');
const path = require('path');
// Taken now, since tests replace such functions.
const { existsSync, openSync, readFileSync, realpathSync, writeSync } = require('fs');
const { stringify } = JSON;

const folder = process.env.TRANTOR_CENSUS;
const program = process.argv[1] || '';
let request, descriptor;

function say(kind, fields) {
  try {
    writeSync(descriptor, stringify(Object.assign({ kind }, fields)) + '\n');
  } catch (_) {}
}

// Starts the report, and keeps the runners that tests start out of it. False in one of those.
function begin(runner) {
  if (!process.env.TRANTOR_CENSUS) return false;
  request = JSON.parse(readFileSync(path.join(folder, 'request.json'), 'utf8'));
  descriptor = openSync(path.join(folder, 'reports', `${Date.now()}000000-${process.pid}.jsonl`), 'a');
  delete process.env.TRANTOR_CENSUS;
  const { PATH = '', NODE_OPTIONS = '' } = process.env;
  process.env.PATH = PATH.split(':').filter((part) => !part.startsWith(folder)).join(':');
  process.env.NODE_OPTIONS = NODE_OPTIONS.replace(request.node_option, '').trim();
  if (!process.env.NODE_OPTIONS) delete process.env.NODE_OPTIONS;
  say('runner', { name: runner });
  return true;
}

function fromTop(file) {
  return path.relative(request.top, file.startsWith('file:') ? require('url').fileURLToPath(file) : file);
}

function report(file, titles, end, message) {
  // Through a buffer, which drops half of a surrogate pair.
  const whole = (text) => Buffer.from(text).toString();
  const name = [fromTop(file), ...titles].join(' > ');
  say('test', { name: whole(name), file: fromTop(file), end, message: whole(String(message || '').slice(0, 8000)) });
}

// The absolute paths of the test files to run, or null for all.
function onlyFiles() {
  if (!request.only) return null;
  say('narrowed');
  const files = request.only.map((test) => test.file).filter((file) => file && !/\.(py|rs|go|java)$/.test(file));
  return [...new Set(files)].map((file) => path.join(request.top, file));
}

class JestReporter {
  onTestResult(_test, { testFilePath, testResults, testExecError }) {
    // Several projects can run one file.
    say('runner', { name: 'jest' });
    if (testExecError) report(testFilePath, [], 'failed', testExecError.message);
    for (const { ancestorTitles, title, status, failing, failureMessages } of testResults) {
      const end = status === 'failed' ? 'failed' : status === 'passed' && !failing ? 'passed' : 'skipped';
      report(testFilePath, [...ancestorTitles, title], end, (failureMessages || []).join('\n'));
    }
  }
}
module.exports = JestReporter;

// `--reporters` would replace the project's own, so the reporter is added to what Jest has read.
function hookJest() {
  const withReporter = (read) => {
    if (!begin('jest')) return read;
    const copy = (...parts) => Object.freeze(Object.assign({}, ...parts));
    const reporters = [...(read.globalConfig.reporters || [['default', {}]]), [__filename, {}]];
    const globalConfig = copy(read.globalConfig, { reporters, bail: 0 });
    const files = onlyFiles();
    if (!files) return copy(read, { globalConfig });
    const others = `^(?!(${files.map((file) => file.replace(/[^\w/]/g, '\\$&')).join('|')})$)`;
    return copy(read, {
      globalConfig: copy(globalConfig, { passWithNoTests: true, coverageThreshold: undefined }),
      configs: read.configs.map((one) => copy(one, { testPathIgnorePatterns: [...one.testPathIgnorePatterns, others] })),
    });
  };
  const load = Module._load;
  const hooked = new Set();
  Module._load = function (name) {
    const loaded = load.apply(this, arguments);
    if (name === 'jest-config' && loaded.readConfigs && !hooked.has(loaded)) {
      const { readConfigs } = loaded;
      hooked.add(loaded);
      Reflect.set(loaded, 'readConfigs', (...args) => {
        const read = readConfigs(...args);
        return read.then ? read.then(withReporter) : withReporter(read);
      });
    }
    return loaded;
  };
}

function hookVitest() {
  const args = process.argv.slice(2);
  if (args.some((arg) => /^(bench|list|init|related|--merge-?[rR]eports.*|-h|--help|-v|--version)$/.test(arg))) return;
  if (!begin('vitest')) return;
  const files = onlyFiles();
  const choosesReporter = args.some((arg) => arg.startsWith('--reporter'));
  globalThis[Symbol.for('trantor.census')] = { say, report, choosesReporter, isNarrowed: !!files, program };
  const added = [`--reporter=${path.join(__dirname, 'vitest.mjs')}`];
  if (!choosesReporter) added.push('--reporter=default');
  // With no filter at all, every file would run.
  if (files) added.push(...files, path.join(folder, 'no-such-test'));
  process.argv.splice(args.includes('--') ? process.argv.indexOf('--') : process.argv.length, 0, ...added);
}

function watchNodeTests(stream, isChild) {
  const titles = [];
  const ended = (passed) => ({ name, nesting, file, skip, todo, details = {} }) => {
    if (details.type === 'suite') return;
    const error = details.error && (details.error.cause || details.error);
    const end = [skip, todo].some((mark) => mark || mark === '') ? 'skipped' : passed ? 'passed' : 'failed';
    report(isChild ? program : file || program, [...titles.slice(0, nesting), name], end, error && (error.message || error));
  };
  stream.on('test:start', ({ name, nesting }) => (titles[nesting] = name));
  stream.on('test:pass', ended(true));
  stream.on('test:fail', ended(false));
}

function watchMocha(runner) {
  const ended = (end) => (test, error) => {
    const file = test.file || (test.parent && test.parent.file) || program;
    report(file, test.titlePath ? test.titlePath() : [test.fullTitle()], end, error && error.message);
  };
  runner.on('pass', ended('passed')).on('fail', ended('failed')).on('pending', ended('skipped'));
}

// `--test-reporter` would clash with the project's own, so the hook listens to the runner's events.
function hookEmitters() {
  const flags = process.execArgv.join(' ');
  const onlyStartsFiles = /(^| )--test( |$)/.test(flags) && !/isolation[= ]none/.test(flags);
  const isChild = !!process.env.NODE_TEST_CONTEXT && !onlyStartsFiles && begin('node --test');
  if (isChild) {
    const files = onlyFiles();
    if (files && !files.includes(realpathSync(program))) process.exit(0);
  }
  const isMocha = /[\\/]_?mocha(\.c?js)?$|[\\/]mocha[\\/]lib[\\/]cli[\\/]/.test(program);
  const { init } = EventEmitter;
  EventEmitter.init = function () {
    init.apply(this, arguments);
    const kind = this.constructor && this.constructor.name;
    if (kind === 'TestsStream' && !onlyStartsFiles && (isChild || begin('node --test'))) {
      EventEmitter.init = init;
      watchNodeTests(this, isChild);
    } else if (isMocha && /^(ParallelBuffered)?Runner$/.test(kind) && begin('mocha')) {
      EventEmitter.init = init;
      watchMocha(this);
    }
  };
}

try {
  if (folder && require('worker_threads').isMainThread) {
    // The shim took itself off the PATH, but the scripts of a package manager need it again.
    const shim = path.join(folder, 'bin', 'node');
    if (existsSync(shim) && !process.env.PATH.includes(shim)) process.env.PATH = `${shim}:${process.env.PATH}`;
    const launcher = program.split('node_modules').pop();
    if (/[\\/]vitest(\.mjs)?$/.test(program)) hookVitest();
    else if (/jest|react-scripts|craco|vue-cli-service|[\\/]nx\b/.test(launcher)) hookJest();
    hookEmitters();
  }
} catch (_) {
  // A Node that differs gives no census, and runs as usual.
}
