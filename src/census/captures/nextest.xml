<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="nextest-run" tests="7" skipped="1" failures="2" errors="0" uuid="08ab00ce-e8bd-4154-9aea-60588c8d3042" timestamp="2026-12-31T09:55:41.408+00:00" time="0.046">
    <testsuite name="my-shop" tests="6" skipped="1" errors="0" failures="2">
        <testcase name="tests::adds" classname="my-shop" timestamp="2026-12-31T09:55:41.409+00:00" time="0.017">
            <system-out>
running 1 test
test tests::printed ... ok
test tests::adds ... ok

test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 5 filtered out; finished in 0.00s

</system-out>
            <system-err></system-err>
        </testcase>
        <testcase name="cart::is_empty" classname="my-shop" timestamp="2026-12-31T09:55:41.410+00:00" time="0.018">
            <system-out>
running 1 test
from a childtest cart::is_empty ... ok

test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 5 filtered out; finished in 0.01s

</system-out>
            <system-err></system-err>
        </testcase>
        <testcase name="tests::panics" classname="my-shop" timestamp="2026-12-31T09:55:41.428+00:00" time="0.011">
            <system-out>
running 1 test
test tests::panics - should panic ... ok

test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 5 filtered out; finished in 0.00s

</system-out>
            <system-err>
thread &apos;tests::panics&apos; (24508) panicked at src/lib.rs:23:43:
explicit panic
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
</system-err>
        </testcase>
        <testcase name="tests::slow" classname="my-shop" time="0.000">
            <skipped message="Skipped: test does not match the run-ignored option"/>
        </testcase>
        <testcase name="tests::fails" classname="my-shop" timestamp="2026-12-31T09:55:41.426+00:00" time="0.016">
            <failure message="thread &apos;tests::fails&apos; (24507) panicked at src/lib.rs:21:26" type="test failure with exit code 101">thread &apos;tests::fails&apos; (24507) panicked at src/lib.rs:21:26:
assertion `left == right` failed: bad sum
  left: 3
 right: 4
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace</failure>
            <system-out>
running 1 test
test tests::fails ... FAILED

failures:

failures:
    tests::fails

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 5 filtered out; finished in 0.01s

</system-out>
            <system-err>
thread &apos;tests::fails&apos; (24507) panicked at src/lib.rs:21:26:
assertion `left == right` failed: bad sum
  left: 3
 right: 4
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
</system-err>
        </testcase>
        <testcase name="tests::panics_wrongly" classname="my-shop" timestamp="2026-12-31T09:55:41.438+00:00" time="0.012">
            <failure message="thread &apos;tests::panics_wrongly&apos; (24512) panicked at src/lib.rs:24:67" type="test failure with exit code 101">thread &apos;tests::panics_wrongly&apos; (24512) panicked at src/lib.rs:24:67:
y
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace</failure>
            <system-out>
running 1 test
test tests::panics_wrongly - should panic ... FAILED

failures:

---- tests::panics_wrongly stdout ----
note: panic did not contain expected string
      panic message: &quot;y&quot;
 expected substring: &quot;x&quot;

failures:
    tests::panics_wrongly

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 5 filtered out; finished in 0.00s

</system-out>
            <system-err>
thread &apos;tests::panics_wrongly&apos; (24512) panicked at src/lib.rs:24:67:
y
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
</system-err>
        </testcase>
    </testsuite>
    <testsuite name="my-shop::end-to-end" tests="1" skipped="0" errors="0" failures="0">
        <testcase name="buys" classname="my-shop::end-to-end" timestamp="2026-12-31T09:55:41.444+00:00" time="0.010">
            <system-out>
running 1 test
test buys ... ok

test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s

</system-out>
            <system-err></system-err>
        </testcase>
    </testsuite>
</testsuites>
