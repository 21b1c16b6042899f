from rota_cli.main import main

main()
