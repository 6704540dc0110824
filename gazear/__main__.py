from gazear.cli import main

main()
