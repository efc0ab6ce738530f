from sidelight.cli.app import main

main()
