// In Airflow's frame, follow its theme, and hand links to its own pages to its router: the frame may not navigate it.
const root = document.documentElement;
const airflow = window.frameElement && parent.document.documentElement;
if (airflow) {
  const follow = () => { root.className = airflow.classList.contains("dark") ? "framed dark" : "framed light"; };
  follow();
  new MutationObserver(follow).observe(airflow, { attributeFilter: ["class"] });
  addEventListener("click", (event) => {
    const link = event.target.closest("a.airflow");
    if (link) {
      event.preventDefault();
      parent.history.pushState(null, "", link.href);
      parent.dispatchEvent(new PopStateEvent("popstate"));
    }
  });
} else if (location.protocol !== "file:" && ["dark", "light"].includes(localStorage.theme)) {
  root.className = localStorage.theme;
}
