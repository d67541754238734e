"""Run an author's tests: through a proxy for the student's module, and under plain pytest.

Three subpackages run in sandboxed processes. `test_process` runs the tests on the proxy,
`student_process` answers the proxy's calls, and `plain_pytest` runs the tests beside the student's
code. Of the modules here, `host_reuse`, `hosts`, `relay` and `suite_run` run only in the grader.
"""
