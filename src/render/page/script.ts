/** Runs in the reader's browser. It adds the filter and the picture's highlight; the page is complete without it. */
export const SCRIPT = `
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const form = document.getElementById('filter');
if (form) startFilter();
startPicture();

function startFilter() {
  const { address: search, action: choice, unfold } = form.elements;
  const groups = all('.module').map((element) => ({
    element,
    count: element.querySelector('.count'),
    rows: all('.change', element).map((row) => ({
      element: row,
      address: row.querySelector('code').textContent.toLowerCase(),
      actions: row.dataset.actions.split(' '),
    })),
  }));
  const rows = groups.flatMap((group) => group.rows);
  const outOf = (shown, total) => (shown < total ? shown.toLocaleString('en') + ' of ' : '') + total.toLocaleString('en');

  function filter() {
    const words = search.value.toLowerCase().split(/\\s+/);
    const action = choice.value;
    let total = 0;
    for (const group of groups) {
      let shown = 0;
      for (const { element, address, actions } of group.rows) {
        const matches = (action === 'all' || actions.includes(action)) && words.every((word) => address.includes(word));
        if (element.hidden === matches) element.hidden = !matches;
        if (matches) shown++;
      }
      group.element.hidden = shown === 0;
      group.element.open = true;
      group.count.textContent = outOf(shown, group.rows.length);
      total += shown;
    }
    document.getElementById('shown').textContent = outOf(total, rows.length);
    document.getElementById('none').hidden = total > 0;
  }

  /** Unfolds the change that a link leads to, even if the filter hides it. */
  function reveal(hash) {
    const row = document.getElementById(hash.slice(1));
    if (!row?.matches('.change')) return;
    if (row.hidden) {
      form.reset();
      filter();
    }
    row.open = row.parentElement.open = true;
    row.scrollIntoView();
  }

  form.hidden = false;
  form.addEventListener('input', filter);
  form.addEventListener('submit', (event) => event.preventDefault());
  unfold.addEventListener('click', () => {
    const open = unfold.textContent === 'Unfold all';
    for (const { element } of rows) element.open = open && !element.hidden;
    unfold.textContent = open ? 'Fold all' : 'Unfold all';
  });
  addEventListener('click', ({ target }) => reveal(target.closest('a')?.getAttribute('href') ?? ''));
  addEventListener('keydown', (event) => {
    if (event.key !== '/' || event.target === search || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    search.focus();
  });
  reveal(location.hash);
}

/** Pointing at a resource, or tabbing to it, dims all that does not depend on it. */
function startPicture() {
  const boxes = all('.box');
  const arrows = all('.arrow');
  const highlight = (start) => {
    const reached = new Set([start]);
    for (const index of reached) {
      for (const { dataset } of arrows) if (Number(dataset.from) === index) reached.add(Number(dataset.to));
    }
    const dim = (element, index) => element.classList.toggle('dim', start !== undefined && !reached.has(index));
    boxes.forEach(dim);
    for (const arrow of arrows) dim(arrow, Number(arrow.dataset.from));
  };
  boxes.forEach((box, index) => {
    for (const type of ['mouseenter', 'focusin']) box.addEventListener(type, () => highlight(index));
    for (const type of ['mouseleave', 'focusout']) box.addEventListener(type, () => highlight());
  });
}
`;
