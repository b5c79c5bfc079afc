from azero.cli import main

main()
