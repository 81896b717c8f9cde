from scopefs.cli import main

main()
