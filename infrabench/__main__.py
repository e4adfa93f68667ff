from infrabench.cli.main import main

main()
