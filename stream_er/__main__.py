from stream_er.cli import main

main(prog_name="stream-er")
