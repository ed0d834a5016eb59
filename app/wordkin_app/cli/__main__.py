from wordkin_app.cli import main

main(prog_name="wordkin")
