from bonny_app.cli import main

main()
