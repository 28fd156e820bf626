from krigflow.cli import main

main()
