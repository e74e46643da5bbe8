from tailspan._main import main

main(prog_name="tailspan")
