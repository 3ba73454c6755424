// Changes only what differs, so that a selection or a sideways scroll in the rest stays.

function patch(shown, wanted) {
  if (shown.nodeName !== wanted.nodeName) return shown.replaceWith(wanted);
  if (shown instanceof Text) return patchText(shown, wanted.data);
  if (shown.dataset.source) {
    // A typeset formula, where `wanted` has only the source.
    if (shown.dataset.source !== wanted.textContent || !wanted.dataset.tex)
      shown.replaceWith(wanted);
    return;
  }
  for (const name of shown.getAttributeNames())
    if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  for (const { name, value } of wanted.attributes)
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  patchChildren(shown, wanted);
}

/** Makes `shown` read like `wanted`, whose nodes it may take. */
export function patchChildren(shown, wanted) {
  const [old, fresh] = [[...shown.childNodes], [...wanted.childNodes]];
  fresh.forEach((node, n) => (old[n] ? patch(old[n], node) : shown.append(node)));
  for (const node of old.slice(fresh.length)) node.remove();
}

function patchText(text, data) {
  if (text.data === data) return;
  const alike = commonLength(text.data, data);
  text.replaceData(alike, text.length - alike, data.slice(alike));
}

export function commonLength(one, other) {
  let alike = 0;
  while (alike < one.length && one[alike] === other[alike]) alike++;
  return alike;
}
