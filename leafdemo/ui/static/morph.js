// Makes an element show new HTML, and leaves alone what the person has typed, ticked or opened.
leafdemo.morph = (root, html, restoring) => {
  const keyOf = (node) => node.nodeName + (node.id || node.dataset?.key || node.getAttribute?.("name") || "");

  function children(old, fresh) {
    const spare = new Map();
    for (const node of old.childNodes) {
      if (!spare.has(keyOf(node))) spare.set(keyOf(node), []);
      spare.get(keyOf(node)).push(node);
    }
    const pairs = [...fresh.childNodes].map((node) => [spare.get(keyOf(node))?.shift(), node]);
    // Removing comes first, as moving a node would take its focus.
    for (const nodes of spare.values()) nodes.forEach((node) => node.remove());
    let place = old.firstChild;
    for (const [kept, node] of pairs) {
      if (kept) update(kept, node);
      if (kept && kept === place) place = place.nextSibling;
      else old.insertBefore(kept ?? node, place);
    }
  }

  function update(old, fresh) {
    if (old.nodeType !== Node.ELEMENT_NODE) {
      if (old.data !== fresh.data) old.data = fresh.data;
      return;
    }
    if ("own" in old.dataset) return;  // a script fills it
    const isControl = old.matches("input, select, textarea");
    const before = isControl && served(old);
    const typed = isControl && (old.type === "checkbox" || old.type === "radio" ? old.checked : old.value);
    const wanted = isControl && served(fresh);
    const own = (name) => name === "open" || (name === "style" && "ownStyle" in old.dataset);
    for (const {name} of [...old.attributes]) if (!fresh.hasAttribute(name) && !own(name)) old.removeAttribute(name);
    for (const {name, value} of fresh.attributes) {
      if (old.getAttribute(name) !== value && !own(name)) old.setAttribute(name, value);
    }
    children(old, fresh);
    if (!isControl || old.type === "file") return;

    const typing = old === document.activeElement && old.matches("textarea, [type=text], [type=number]");
    // A control that saves itself shows what was saved, which a refusal leaves as it was.
    const follows = old.type === "hidden" || wanted !== before || (restoring && "do" in old.dataset);
    const value = follows && !typing ? wanted : typed;
    if (typeof value === "boolean") old.checked = value;
    else if (old.value !== value) old.value = value;
    if (old.selectedIndex === -1) old.value = wanted;
  }

  function served(control) {
    if (control.type === "checkbox" || control.type === "radio") return control.defaultChecked;
    if (control.nodeName !== "SELECT") return control.defaultValue;
    return (control.querySelector("option[selected]") ?? control.options[0])?.value ?? "";
  }

  const parsed = document.createElement("template");
  parsed.innerHTML = html;
  children(root, parsed.content);
};
