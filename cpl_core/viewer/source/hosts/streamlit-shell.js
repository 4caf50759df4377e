// What every page of the app needs of the browser. app/parts/common/choices.py says what for.

/** On a phone, Streamlit leaves its menu over the page that was chosen from it. @param {Event} event */
function closeMenu({ target }) {
  if (!(target instanceof Element && target.closest("[data-testid=stSidebarNavLink]"))) return;
  const closer = document.querySelector("[data-testid=stSidebarCollapseButton] button");
  if (closer instanceof HTMLElement) setTimeout(() => closer.click());
}

/** @param {{data: {cookie: string, page: string, query: string}}} component */
export default function keepPage({ data: { cookie, page, query } }) {
  if (cookie) document.cookie = `${cookie}; path=/; SameSite=Strict`;
  // Streamlit would add an entry to the history, and Back would lead to the bare page.
  if (query && !location.search && location.pathname.endsWith(`/${page}`))
    history.replaceState(history.state, "", `?${query}${location.hash}`);
  document.addEventListener("click", closeMenu);
  return () => document.removeEventListener("click", closeMenu);
}
