// What Streamlit cannot be told from Python. It may run this again, so it sets itself up only once.
window.remembrancer ??= (() => {
  const one = (selector) => document.querySelector(selector);
  const scroller = () => one('[data-testid="stAppScrollToBottomContainer"]') ?? one(".stMain");
  const drafts = new Map();
  let place, box, settling;

  document.addEventListener("click", async ({ target }) => {
    const page = target.closest('.st-key-places button, [data-testid="stPagination"] button');
    const chat = target.closest('[class*="st-key-open_"] button');
    if (page) scroller()?.scrollTo(0, 0);
    if ((page || chat) && matchMedia("(max-width: 767px)").matches) {
      one('[data-testid="stSidebarCollapseButton"] button')?.click(); // it covers the new page
    }
    const copy = target.closest("button[data-copy]");
    if (copy) {
      await navigator.clipboard.writeText(decodeURIComponent(copy.dataset.copy));
      copy.classList.add("copied");
      setTimeout(() => copy.classList.remove("copied"), 1500);
    }
  });

  // Each chat has its own box, which Streamlit empties when it goes out of sight.
  const nameOf = (element) => element.closest('[class*="st-key-message_"]')?.className.match(/st-key-\S+/)[0];
  function keepDrafts() {
    const now = one('[data-testid="stChatInput"] textarea');
    if (now === box?.element) return;
    if (box && !box.name?.includes("_temporary_")) drafts.set(box.name, box.element.value);
    box = now && { element: now, name: nameOf(now) };
    if (!box) return;
    if (drafts.get(box.name)) {
      Object.getOwnPropertyDescriptor(HTMLTextAreaElement.prototype, "value").set.call(now, drafts.get(box.name));
      now.dispatchEvent(new Event("input", { bubbles: true }));
    }
    if (document.activeElement === document.body && matchMedia("(pointer: fine)").matches) now.focus();
  }

  // To a question, the linked words or else the end, when a chat opens or the user sends. Parts of the page
  // arrive late, and Streamlit pulls towards the end until it sees the view rest elsewhere. So this
  // holds the place, more often than Streamlit pulls, until all is calm or the person takes over.
  function follow() {
    const now = one("[data-place]")?.dataset.place;
    if (now === place) return;
    place = now;
    clearInterval(settling);
    if (!now) return;
    let calm = 0;
    settling = setInterval(() => {
      const found = one(".st-key-question") ?? bestMark() ?? one(".st-key-found");
      if (found) {
        const before = scroller().scrollTop;
        scroller().dispatchEvent(new WheelEvent("wheel")); // only this stops Streamlit's own scrolling
        found.scrollIntoView({ block: found.offsetHeight > innerHeight / 3 ? "start" : "center" });
        if (scroller().scrollTop !== before) calm = 0;
      } else {
        scroller()?.scrollTo(0, scroller().scrollHeight);
      }
      if (!one('[data-test-script-state="running"]') && ++calm > 40) clearInterval(settling);
    }, 20);
  }
  for (const kind of ["wheel", "touchmove", "pointerdown", "keydown"]) {
    document.addEventListener(kind, () => clearInterval(settling));
  }

  // With the KaTeX that Streamlit serves. By default it makes no link and loads no image.
  let katex;
  function typeset() {
    const formulas = document.querySelectorAll("[data-tex]");
    if (!formulas.length) return;
    if (!katex?.render) {
      katex ??= import(new URL("static/js/KATEX_FILE", document.baseURI)).then((module) => {
        katex = module.default;
        typeset();
      });
      return;
    }
    for (const formula of formulas) {
      const tex = decodeURIComponent(formula.dataset.tex), written = formula.textContent;
      delete formula.dataset.tex;
      try {
        katex.render(tex, formula, { displayMode: formula.matches(".displayed"), maxSize: 20, strict: "ignore" });
        // Streamlit's style sheet is of an earlier KaTeX, whose classes have no prefix.
        for (const part of formula.querySelectorAll('[class*="katex-"]')) {
          part.classList.add(...[...part.classList].map((name) => name.replace("katex-", "")));
        }
      } catch {
        formula.textContent = written;
      }
    }
  }

  // Of the paragraphs with marked words, the one with the most of them.
  function bestMark() {
    const variety = (mark) => new Set([...mark.parentNode.querySelectorAll("mark")].map((it) => it.textContent)).size;
    return [...document.querySelectorAll(".st-key-found mark")].sort((a, b) => variety(b) - variety(a))[0];
  }

  new MutationObserver(() => {
    typeset();
    for (const icon of document.querySelectorAll('button [data-testid="stIconMaterial"]:not([aria-hidden])')) {
      if (icon.closest("button").querySelector("p")) icon.setAttribute("aria-hidden", "true");
    }
    keepDrafts();
    follow();
  }).observe(document.body, { childList: true, subtree: true });
  return true;
})();
