// Streamlit does not know that our sidebar buttons lead to other pages. So it would keep the old
// page's scroll position and, on a phone, leave the sidebar covering the new one.
window.onNavigation ??= (event) => {
  const page = event.target.closest('.st-key-places button, [data-testid="stPagination"] button');
  const chat = event.target.closest('[class*="st-key-open_"] button');
  if (page) document.querySelector(".stMain")?.scrollTo(0, 0);
  if ((page || chat) && window.matchMedia("(max-width: 767px)").matches) {
    document.querySelector('[data-testid="stSidebarCollapseButton"] button')?.click();
  }
};
document.addEventListener("click", window.onNavigation);
