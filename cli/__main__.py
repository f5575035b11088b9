from troth.cli.main import main

main(prog_name="troth")
