from lensflow.app.main import main

main()
