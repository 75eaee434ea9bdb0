// Progressive enhancement of navigation: the page is complete without this script.

// Show the scroll hint, and make the table focusable, only while the table overflows.
const tableObserver = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const isOverflowing = target.scrollWidth > target.clientWidth + 1;
    target.previousElementSibling.hidden = !isOverflowing;
    target.parentElement.classList.toggle("scrolls", isOverflowing);
    target.tabIndex = isOverflowing ? 0 : -1;
  }
});
document.querySelectorAll(".scroll").forEach((table) => tableObserver.observe(table));

// While the contents popover covers the page, keyboard focus must not pass behind it.
const contents = document.getElementById("contents");
contents?.addEventListener("beforetoggle", ({ newState }) => {
  document.querySelector("main").inert = newState === "open";
});
matchMedia("(min-width: 70rem)").addEventListener("change", () => contents?.togglePopover(false));

// Following a link expands the collapsed elements around its target, and closes the contents popover.
function expandTarget(hash) {
  const target = document.getElementById(decodeURIComponent(hash.slice(1)));
  let details = target?.closest("details");
  while (details) {
    details.open = true;
    details = details.parentElement.closest("details");
  }
}
expandTarget(location.hash);
document.addEventListener("click", ({ target }) => {
  const link = target.closest('a[href^="#"]');
  if (link) {
    document.querySelector(":popover-open")?.hidePopover();
    expandTarget(link.hash);
  }
});
