from samecluster.cli import main

main()
