// Follows the dashboard's own links without reloading the page, which would end the Streamlit session.
// Streamlit reruns on `popstate` with whatever address it then finds.
if (!window.tailspanLinks) {
  window.tailspanLinks = true;
  // What these change is drawn at the top of the page.
  const heading = ({ pathname, search }) => {
    const query = new URLSearchParams(search);
    return String([pathname, query.get("where"), query.get("silence"), query.get("id")]);
  };
  document.addEventListener("click", (event) => {
    const link = event.target.closest(".ts a[href]");
    const modified = event.button || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey;
    if (!link || modified || link.origin !== location.origin) return;
    event.preventDefault();
    if (heading(link) !== heading(location)) document.querySelector(".stMain")?.scrollTo(0, 0);
    history.pushState(null, "", link.href);
    dispatchEvent(new PopStateEvent("popstate"));
  });
}
