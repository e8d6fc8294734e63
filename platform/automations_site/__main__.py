from automations_site.cli import main

main()
