from semiont_jobs.cli.main import main

main()
