from eigendoor_trainer.cli import main

raise SystemExit(main())
