from latticedb.cli import main

main()
