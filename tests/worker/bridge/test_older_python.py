def test_python_3_11_says_in_a_line_what_semiont_needs(site):
    site.configure(kb="http://127.0.0.1:9")
    for done in (site.cli("bridge", status=2), site.celery("worker", status=2)):
        [line] = done.stderr.splitlines()
        assert "Python 3.12" in line
