from htmdet.cli import main

main()
