"""Every contract, trouble first."""

from collections import Counter

from airflow_contracts.alerts.events import Level
from airflow_contracts.web.declared import declared_contracts
from airflow_contracts.web.render import render
from airflow_contracts.web.site import Site
from airflow_contracts.web.standing import Standing, standing_of


def overview_page(site: Site, search: str = "", tag: str = "") -> str:
    declared = declared_contracts(site.contract_folders)

    def line_of(name: str) -> Standing | None:
        return standing_of(site, site.timeline(site.store.root / name), declared.get(name))

    names = {folder.name for folder in site.store.contract_folders()} | declared.keys()
    found = list(filter(None, site.each(line_of, names)))
    found.sort(key=lambda standing: (-standing.level, standing.last is None and not standing.level, standing.name))
    counts = Counter(standing.level for standing in found if standing.last or standing.level)
    return render(
        "overview.html",
        contracts=[standing for standing in found if standing.matches(search) and (not tag or tag in standing.tags)],
        tags=sorted(Counter(name for standing in found for name in standing.tags).items()),
        tag=tag,
        total=len(found),
        search=search,
        stopped=counts[Level.STOPPED],
        degraded=counts[Level.DEGRADED],
        good=counts[Level.GOOD],
        new=len(found) - counts.total(),
    )
