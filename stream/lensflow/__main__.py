from lensflow.cli.main import main

main()
