// Airflow's frame may open no window, and most sites refuse to be shown in one. So Airflow's page opens such a link.
addEventListener("click", (event) => {
  const link = window.frameElement && event.target.closest("a.outside");
  if (!link) return;
  event.preventDefault();
  const { href, target, rel } = link;
  Object.assign(parent.document.createElement("a"), { href, target, rel }).click();
});
