// In Airflow's frame, follow its theme and keep the page in its address. The frame may not navigate Airflow itself.
const root = document.documentElement;
const frame = window.frameElement;

function followTheme() {
  const airflow = parent.document.documentElement;
  const follow = () => { root.className = airflow.classList.contains("dark") ? "framed dark" : "framed light"; };
  follow();
  new MutationObserver(follow).observe(airflow, { attributeFilter: ["class"] });
}

// A frame's own history is lost on a reload. So each step goes into Airflow's history, and the frame follows that.
function shareHistory() {
  const folder = new URL("./", location).href;
  const marker = "#contracts/";
  const named = () => {
    const { pathname, search, hash } = parent.location;
    if (hash.startsWith(marker)) return new URL(folder + hash.slice(marker.length)).href;
    // From 3.3 on, Airflow writes the frame's path after that of the navigation entry.
    const entry = pathname.match(/\/plugin\/contracts(\/.*)?$/);
    if (!entry) return frame.src;
    return entry[1]?.length > 1 ? location.origin + entry[1] + search + hash : folder;
  };
  // Airflow's page has a <base>, so an address with only a fragment would lose its path.
  const addressOf = (page) => parent.location.pathname + parent.location.search + marker + page.slice(folder.length);
  const show = (page) => {
    if (page.startsWith(folder) && page !== location.href) location.replace(page);
  };
  const go = (event, page) => {
    if (event.defaultPrevented || !page.startsWith(folder)) return;
    event.preventDefault();
    if (page === location.href) return location.replace(page);
    parent.history.pushState(parent.history.state, "", addressOf(page));
    address = parent.location.href;
    show(page);
  };

  if (frame.dataset.started && named() !== location.href) {
    // A posted form has led here.
    parent.history.replaceState(parent.history.state, "", addressOf(location.href));
  } else if (parent.location.hash.startsWith(marker)) {
    show(named());
  }
  frame.dataset.started = "yes";
  let address = parent.location.href;
  // No event tells of a step that Airflow's router takes.
  setInterval(() => {
    if (address === parent.location.href) return;
    address = parent.location.href;
    show(named());
  }, 100);

  addEventListener("click", (event) => {
    const link = event.target.closest("a[href]");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    if (!link.matches(".airflow")) return go(event, link.href);
    event.preventDefault();
    parent.history.pushState(null, "", link.href);
    address = parent.location.href;
    parent.dispatchEvent(new PopStateEvent("popstate"));
  });
  addEventListener("submit", (event) => {
    const form = event.target;
    if (!form.matches("[role=search]")) return;
    go(event, `${folder}?${new URLSearchParams(new FormData(form))}`);
  });
}

if (frame) {
  followTheme();
  shareHistory();
} else if (location.protocol !== "file:" && ["dark", "light"].includes(localStorage.theme)) {
  root.className = localStorage.theme;
}
