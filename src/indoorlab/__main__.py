from indoorlab.cli import main

raise SystemExit(main())
