"""Reports the tests of pytest and unittest to Trantor. src/census/protocol.rs has the format."""
import os
import sys

FOLDER = os.environ["TRANTOR_CENSUS"]
HOOKS = os.path.join(FOLDER, "python")


def is_outermost():
    return "TRANTOR_CENSUS" in os.environ


def leave_environment():
    """Keeps the runners that tests start out of the census. Returns what undoes that."""
    before = {name: os.environ[name] for name in ("TRANTOR_CENSUS", "PATH", "PYTHONPATH") if name in os.environ}
    for name, value in before.items():
        rest = [part for part in value.split(os.pathsep) if not part.startswith(FOLDER)]
        if rest:
            os.environ[name] = os.pathsep.join(rest)
        else:
            del os.environ[name]
    return lambda: os.environ.update(before)


class Report:
    def __init__(self):
        import json
        import time

        with open(os.path.join(FOLDER, "request.json"), encoding="utf-8") as file:
            request = json.load(file)
        self.top, self.only = request["top"], request["only"]
        path = os.path.join(FOLDER, "reports", "%d-%d.jsonl" % (time.time() * 1e9, os.getpid()))
        # Taken now, since tests replace such functions and change the folder.
        self.encode, self.write = json.JSONEncoder().encode, os.write
        self.relpath, self.realpath = os.path.relpath, os.path.realpath
        self.descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)

    def say(self, kind, **fields):
        try:
            self.write(self.descriptor, (self.encode(dict(fields, kind=kind)) + "\n").encode())
        except OSError:
            pass

    def test(self, name, file, end, message=""):
        # JSON from Python can hold half of a surrogate pair, which no reader takes.
        name, message = (text.encode("utf-8", "replace").decode() for text in (name, message[:8000]))
        self.say("test", name=name, file=file, end=end, message=message)

    def from_top(self, path):
        return self.relpath(self.realpath(path), self.top)


class PytestPlugin:
    def pytest_configure(self, config):
        self.report, self.ends, self.files, self.restore = Report(), {}, {}, lambda: None
        self.root = str(getattr(config, "rootpath", None) or config.rootdir)
        # The controller of pytest-xdist hears of every worker's tests.
        self.is_worker = hasattr(config, "workerinput")
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True
        self.report.say("runner", name="pytest")
        if self.report.only is not None:
            self.report.say("narrowed")
            self.only_files = {test["file"] for test in self.report.only}
            coverage = config.pluginmanager.getplugin("_cov")
            if hasattr(coverage, "options"):
                coverage.options.cov_fail_under = 0

    def pytest_unconfigure(self):
        if hasattr(self, "restore"):
            self.restore()

    def name_and_file(self, node_id):
        path, separator, rest = node_id.partition("::")
        if path not in self.files:
            self.files[path] = self.report.from_top(os.path.join(self.root, path))
        return self.files[path] + separator + rest, self.files[path]

    def is_unwanted(self, path):
        if self.report.only is None or not path.endswith(".py") or path.endswith("__init__.py"):
            return None
        return self.report.from_top(path) not in self.only_files or None

    def pytest_collection_modifyitems(self, config, items):
        if self.report.only is None:
            return
        wanted = {test["name"].split("[")[0] for test in self.report.only}
        kept, dropped = [], []
        for item in items:
            name, file = self.name_and_file(item.nodeid)
            (kept if name.split("[")[0] in wanted or file in wanted else dropped).append(item)
        items[:] = kept
        config.hook.pytest_deselected(items=dropped)

    def pytest_collectreport(self, report):
        if report.failed and not self.is_worker:
            self.report.test(*self.name_and_file(report.nodeid), "failed", self.message(report))

    def pytest_runtest_logreport(self, report):
        if self.is_worker:
            return
        test, is_subtest = report.nodeid, hasattr(report, "context")
        has_failed = self.ends.get(test, [None])[0] == "failed"
        if report.outcome == "rerun":
            self.ends.pop(test, None)
        elif report.failed and not has_failed:
            self.ends[test] = ["failed", self.message(report)]
        elif has_failed or is_subtest:
            pass
        elif report.skipped or hasattr(report, "wasxfail"):
            self.ends[test] = ["skipped"]
        elif report.when == "call":
            self.ends[test] = ["passed"]
        if report.when not in ("setup", "call") and test in self.ends:
            self.report.test(*self.name_and_file(test), *self.ends.pop(test))

    def pytest_sessionfinish(self, session):
        no_tests = 5
        if self.report.only is not None and session.exitstatus == no_tests:
            session.exitstatus = 0

    @staticmethod
    def message(report):
        crash = getattr(report.longrepr, "reprcrash", None)
        lines = str(report.longrepr).splitlines()
        marked = [line[1:].strip() for line in lines if line.startswith("E ")]
        return crash.message if crash else "\n".join(marked or lines[-10:])


def hook_pytest(module):
    from _pytest import hookspec

    class Plugin(PytestPlugin):
        @module.hookimpl(tryfirst=True)
        def pytest_collection(self):
            # Not earlier: the workers of pytest-xdist need the hook too.
            self.restore = leave_environment()

        if "collection_path" in hookspec.pytest_ignore_collect.__code__.co_varnames:
            def pytest_ignore_collect(self, collection_path):
                return self.is_unwanted(str(collection_path))
        else:
            def pytest_ignore_collect(self, path):
                return self.is_unwanted(str(path))

    create = module.Config.__init__

    def create_with_plugin(config, *args, **options):
        create(config, *args, **options)
        if is_outermost():
            config.pluginmanager.register(Plugin(), "trantor-census")

    module.Config.__init__ = create_with_plugin


def unittest_name_and_file(report, test):
    path = getattr(sys.modules.get(type(test).__module__), "__file__", None)
    name = test.id()
    if path and name.startswith("__main__."):
        name = os.path.splitext(os.path.basename(path))[0] + name[len("__main__"):]
    return name, path and report.from_top(path)


def narrow_suite(report, suite, wanted):
    def is_wanted(test):
        if hasattr(test, "_tests"):
            narrow_suite(report, test, wanted)
            return True
        # A module that cannot be imported stands in for its tests.
        name = unittest_name_and_file(report, test)[0]
        module = name.partition("._FailedTest.")[2]
        return name in wanted or bool(module) and any(one.startswith(module + ".") for one in wanted)

    suite._tests[:] = filter(is_wanted, suite._tests)


def watch_result(report, result):
    import traceback

    ends = {}

    def note(end, test, error=None):
        test = getattr(test, "test_case", test)
        name, file = unittest_name_and_file(report, test)
        message = "".join(traceback.format_exception_only(*error[:2])) if error else ""
        if name not in ends:
            # A class or module that could not be set up, or a test that has ended before.
            report.test(name, file, end, message)
        elif ends[name] is None or end == "failed" and ends[name][1] != "failed":
            ends[name] = (file, end, message)

    def stop(test):
        name = unittest_name_and_file(report, test)[0]
        ended = ends.pop(name, None)
        if ended:
            report.test(name, *ended)

    def after(method, watch):
        theirs = getattr(result, method)

        def both(*args, **options):
            answer = theirs(*args, **options)
            try:
                watch(*args, **options)
            except Exception:  # An odd test object must not fail the run.
                pass
            return answer

        setattr(result, method, both)

    after("startTest", lambda test: ends.setdefault(unittest_name_and_file(report, test)[0]))
    after("stopTest", stop)
    after("addSuccess", lambda test: note("passed", test))
    after("addFailure", lambda test, err: note("failed", test, err))
    after("addError", lambda test, err: note("failed", test, err))
    after("addSubTest", lambda test, subtest, err: err and note("failed", test, err))
    after("addSkip", lambda test, reason: note("skipped", test))
    after("addExpectedFailure", lambda test, err: note("skipped", test))
    after("addUnexpectedSuccess", lambda test: note("failed", test))
    return result


def hook_unittest(module):
    run = module.TextTestRunner.run

    def run_and_report(runner, suite, *args, **options):
        if not is_outermost():
            return run(runner, suite, *args, **options)
        report, make_result = Report(), runner._makeResult
        report.say("runner", name="unittest")
        is_narrowed = report.only is not None and isinstance(getattr(suite, "_tests", None), list)
        if is_narrowed:
            report.say("narrowed")
            narrow_suite(report, suite, {test["name"] for test in report.only})
        runner.failfast, runner._makeResult = False, lambda: watch_result(report, make_result())
        restore = leave_environment()
        try:
            result = run(runner, suite, *args, **options)
        finally:
            restore()
            del runner._makeResult
        if is_narrowed:
            # From Python 3.12 on, a run of no tests fails.
            result.testsRun = result.testsRun or 1
        return result

    module.TextTestRunner.run = run_and_report


def hook_tox(_module):
    """tox gives its commands a new environment."""
    import subprocess

    start = subprocess.Popen.__init__

    def start_with_hook(process, *args, **options):
        env = options.get("env")
        if env is not None and is_outermost():
            path = os.pathsep.join(filter(None, [HOOKS, env.get("PYTHONPATH")]))
            options["env"] = dict(env, TRANTOR_CENSUS=FOLDER, PYTHONPATH=path)
        start(process, *args, **options)

    subprocess.Popen.__init__ = start_with_hook


class AfterImport:
    """Hooks a runner's module once something imports it, so that other programs pay nothing."""

    waiting = {"_pytest.config": hook_pytest, "unittest.runner": hook_unittest, "tox": hook_tox}

    def find_spec(self, name, path=None, target=None):
        hook = self.waiting.pop(name, None)
        if hook is None:
            return None
        import importlib.util

        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.waiting[name] = hook
        load = getattr(getattr(spec, "loader", None), "exec_module", None)

        def load_and_hook(module):
            load(module)
            if module.__name__ == name:
                try:
                    hook(module)
                except Exception:  # A version that differs gives no census, and runs as usual.
                    pass

        if load:
            spec.loader.exec_module = load_and_hook
        return spec


sys.meta_path.insert(0, AfterImport())
