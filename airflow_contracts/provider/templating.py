"""Renders the templates in a source."""

import copy
from typing import Any

from airflow.sdk import BaseOperator, Context

from airflow_contracts.source import File


class TemplatedSource(BaseOperator):
    def render_template(self, content: Any, context: Context, *args: Any, **kwargs: Any) -> Any:
        # Airflow renders an object in place, and one File is often shared by a sensor and a gate.
        return super().render_template(
            copy.copy(content) if isinstance(content, File) else content, context, *args, **kwargs
        )
