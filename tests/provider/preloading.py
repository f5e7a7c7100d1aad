"""A plugin for the shared live Airflow. Its tasks are forks of the scheduler, and so start with these imported.

That saves each gate several seconds. The demo and the managed Airflow start theirs as users do.
"""

import gc
import sys

if "scheduler" in sys.argv:
    import airflow_contracts.engine.gx.examiner
    import airflow_contracts.gate.load.steps
    import airflow_contracts.gate.replay  # noqa: F401

    gc.freeze()
