"""Every contract, trouble first."""

from collections import Counter

from airflow_contracts.alerts.events import Level
from airflow_contracts.web.render import render
from airflow_contracts.web.site import Site
from airflow_contracts.web.standing import standing_of


def overview_page(site: Site, search: str = "") -> str:
    standings = site.each(lambda folder: standing_of(site, folder, site.batches(folder)), site.store.contract_folders())
    found = list(filter(None, standings))
    levels = {standing.name: standing.level for standing in found}
    shown = sorted(
        (standing for standing in found if standing.matches(search)),
        key=lambda standing: (-levels[standing.name], standing.name),
    )
    counts = Counter(levels.values())
    return render(
        "overview.html",
        contracts=shown,
        total=len(found),
        search=search,
        stopped=counts[Level.STOPPED],
        degraded=counts[Level.DEGRADED],
        good=counts[Level.GOOD],
    )
