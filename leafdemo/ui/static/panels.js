// Keeps each panel showing what the server draws, and sends it what its controls ask for.
//   data-do, data-with   an action and its values; see panel.py
//   data-confirm         a question to ask first
//   data-edit            opens the editor with these values
(() => {
  const POLL_MILLISECONDS = 400, RETRY_MILLISECONDS = 2000, TYPING_MILLISECONDS = 300, UPLOADS_AT_ONCE = 4;
  const TEXT = "textarea, [type=text]";
  const panels = new Map();
  const toShow = {};  // by panel, the place to bring into view; Gradio mounts a tab's panel late
  const otherTabs = new BroadcastChannel("leafdemo");
  const unsent = new Map();  // by control, the timer that will send what it holds
  let key = null;
  let turn = Promise.resolve();  // actions reach the server in the order in which they were made
  let actionsUnderWay = 0;
  let era = 0;  // rises as an action begins or ends; a drawing from an earlier one is never shown
  let lastAction = 0;

  const token = () => [...crypto.getRandomValues(new Uint8Array(16))].map((b) => b.toString(16).padStart(2, "0")).join("");
  const address = (path) => new URL(`app/${path}`, location.href.replace(/[?#].*/, "").replace(/\/?$/, "/"));
  const words = (name) => document.querySelector("#words")?.dataset[name] ?? "No connection to the server.";
  const isShown = (panel) => panel.offsetParent !== null;
  const stateOf = (panel) => panels.get(panel);

  leafdemo.start = (stored) => {
    key = /^[0-9a-f]{32}$/.test(stored) ? stored : token();
    restorePlace();
    refreshShown();
    return key;
  };

  leafdemo.mount = (panel) => {
    panels.set(panel, {});
    new ResizeObserver(() => isShown(panel) && panel.classList.contains("stale") && refresh(panel)).observe(panel);
    panel.classList.add("stale");
    if (panel.id === history.state?.tab || panel.id === "editor") restorePlace();
  };

  function fieldsOf(panel, values = {}) {
    const fields = {};
    for (const control of panel.querySelectorAll("[name]:not([type=file], :disabled)")) {
      const isOff = (control.type === "checkbox" || control.type === "radio") && !control.checked;
      if (!isOff) (fields[control.name] ??= []).push(control.value);
    }
    for (const [name, value] of Object.entries(values)) fields[name] = [value ?? ""].flat().map(String);
    return fields;
  }

  function ask(panel, request) {
    const headers = {"Content-Type": "application/json", "X-Leafdemo-Visitor": key};
    return fetch(address(`panels/${panel.id}`), {method: "POST", headers, body: JSON.stringify(request)});
  }

  // Until a new photo has arrived, each drawing is still of the earlier one.
  function coverWhileReplacing(panel) {
    panel.classList.toggle("replacing", Boolean(stateOf(panel).batch));
  }

  function endUpload(panel, batch) {
    if (stateOf(panel).batch === batch) stateOf(panel).batch = null;
  }

  function show(panel, {html, busy}, restoring) {
    if (html !== null) leafdemo.morph(panel, html, restoring);
    panel.classList.remove("stale");
    coverWhileReplacing(panel);
    panel.ariaBusy = busy;
    countSelected();
    if (busy) stateOf(panel).timer = setTimeout(refresh, POLL_MILLISECONDS, panel, true);
    if (panel.id === "editor" && html) keepPlace();
    const target = toShow[panel.id] && panel.querySelector(`[data-place=${toShow[panel.id]}]`);
    if (target) {
      const {top} = target.getBoundingClientRect();
      if (top < 0 || top > innerHeight - 220) target.scrollIntoView({block: "start"});
    }
    if (target || !busy) toShow[panel.id] = "";
  }

  async function refresh(panel, polling = false) {
    const state = stateOf(panel), asked = era, request = (state.request = {});
    clearTimeout(state.timer);
    if (!key || (panel.id === "editor" && !document.body.classList.contains("editing"))) return;
    if (actionsUnderWay) return void (state.timer = setTimeout(refresh, 100, panel, polling));
    const opening = panel.id === "editor" && !panel.childElementCount ? history.state?.editor : {};
    try {
      const reply = await (await ask(panel, {fields: fieldsOf(panel, opening), polling})).json();
      if (state.request !== request) return;
      if (asked !== era) return refresh(panel, polling);
      document.body.classList.remove("offline");
      if (reply.problem) say(reply.problem, true);
      show(panel, reply, false);
    } catch {
      document.body.classList.add("offline");
      if (state.request === request) state.timer = setTimeout(refresh, RETRY_MILLISECONDS, panel, polling);
    }
  }

  function refreshShown() {
    for (const panel of panels.keys()) {
      if (isShown(panel)) refresh(panel);
      else panel.classList.add("stale");
    }
  }

  // A slow action, such as a download, holds up no other.
  async function act(panel, control, values = {}) {
    const {do: action, with: own = "{}", slow} = control.dataset;
    const fields = fieldsOf(panel, {...JSON.parse(own), ...values}), made = (lastAction = ++era);
    const isSlow = slow !== undefined || control.type === "file";
    for (const other of panels.keys()) if (!isShown(other)) other.classList.add("stale");
    const run = async () => {
      try {
        const response = await ask(panel, {action, fields});
        const name = response.headers.get("X-File-Name");
        if (name) return save(decodeURIComponent(name), await response.blob());
        if (!response.ok) return say(await response.text(), true);
        return await response.json();
      } catch {
        if (!("value" in values)) say(words("unsaved"), true);
        else if (!unsent.has(control)) saveLater(panel, control, values, RETRY_MILLISECONDS);
      }
    };
    control.classList.add("working");
    actionsUnderWay += !isSlow;
    const reply = await (isSlow ? turn.then(run) : (turn = turn.then(run)));
    actionsUnderWay -= !isSlow;
    endUpload(panel, values.batch?.[0]);
    control.classList.remove("working");
    if (reply) say(reply.problem || reply.message, Boolean(reply.problem));
    if (reply?.show) toShow[reply.tab || panel.id] = reply.show;
    if (reply?.tab) go(reply.tab);
    era++;
    clearTimeout(stateOf(panel).timer);
    stateOf(panel).request = null;
    if (reply && made === lastAction && !actionsUnderWay) show(panel, reply, true);
    else refresh(panel);
    for (const other of panels.keys()) {
      if (!isShown(other)) other.classList.add("stale");
      else if (other !== panel && panel.id === "about") refresh(other);
    }
    otherTabs.postMessage("changed");
  }

  // A control that saves itself goes on trying, even if it has left the page meanwhile.
  function saveLater(panel, control, values, delay) {
    clearTimeout(unsent.get(control));
    unsent.delete(control);
    if (!delay) return act(panel, control, values);
    unsent.set(control, setTimeout(saveLater, delay, panel, control, values, 0));
  }

  function heldBy(control) {
    const value = control.type === "checkbox" && !control.checked ? "" : control.value;
    return control.matches(TEXT) && control.name ? {value, [control.name]: value} : {value};
  }

  async function upload(input, chosen) {
    const panel = input.closest(".panel"), files = [...chosen], batch = token();
    const isCurrentPhoto = input.dataset.do === "take_photos";
    const values = fieldsOf(panel, {...JSON.parse(input.dataset.with), batch});
    const bar = document.querySelector("#uploading");
    let next = 0, done = 0;
    if (!files.length || (input.dataset.confirm && !confirm(input.dataset.confirm))) return;
    const replaces = isCurrentPhoto && !values.same_plant;
    if (replaces) stateOf(panel).batch = batch;
    coverWhileReplacing(panel);
    const send = async () => {
      while (next < files.length) {
        const number = next++, file = files[number];
        const to = address(`uploads/${batch}/${number}?name=${encodeURIComponent(file.webkitRelativePath || file.name)}`);
        const body = isCurrentPhoto ? await leafdemo.lightened(file) : file;
        const response = await fetch(to, {method: "PUT", headers: {"X-Leafdemo-Visitor": key}, body}).catch(() => null);
        if (!response?.ok) throw new Error((await response?.json().catch(() => null))?.problem ?? words("unsaved"));
        if (files.length > 1) bar.querySelector("progress").value = ++done / files.length;
      }
    };
    try {
      bar.querySelector("progress").removeAttribute("value");
      bar.dataset.count = Number(bar.dataset.count ?? 0) + 1;
      await Promise.all(Array.from({length: UPLOADS_AT_ONCE}, send));
    } catch (error) {
      next = files.length;
      endUpload(panel, batch);
      coverWhileReplacing(panel);
      return say(error.message, true);
    } finally {
      bar.dataset.count -= 1;
    }
    const isOvertaken = replaces && stateOf(panel).batch !== batch;
    if (!isOvertaken) await act(panel, {dataset: {do: input.dataset.do}, type: "file", classList: input.classList}, values);
  }

  function save(name, blob) {
    const link = Object.assign(document.createElement("a"), {href: URL.createObjectURL(blob), download: name});
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  }

  let toastTimer;
  function say(text, isProblem) {
    const toast = document.querySelector("#toast");
    if (!toast) return;
    clearTimeout(toastTimer);
    toast.textContent = text;
    toast.className = isProblem ? "problem" : "";
    if (!isProblem) toastTimer = setTimeout(() => (toast.textContent = ""), 3000 + 40 * text.length);
  }

  // The open tab and the place in the editor are in the browser's history, so they outlast a reload.
  const tabButton = (name) => document.querySelector(`#${name}-tab-button`);
  const editor = () => document.querySelector("#editor");

  function go(tab) {
    if (history.state?.editor) history.replaceState({tab: history.state.tab}, "");
    setEditing(false);
    if (tab === "back") return;
    tabButton(tab).click();
    scrollTo(0, 0);
  }

  function setEditing(editing) {
    if (document.body.classList.contains("editing") === editing) return;
    editor()?.replaceChildren();
    for (const panel of panels.keys()) if (panel.id !== "header") panel.classList.add("stale");
    document.body.classList.toggle("editing", editing);
    scrollTo(0, 0);
  }

  function keepPlace() {
    const controls = [...editor().querySelectorAll("[data-kept]")].filter((c) => c.type !== "checkbox" || c.checked);
    if (history.state?.editor) history.replaceState({...history.state, editor: Object.fromEntries(controls.map((c) => [c.name, c.value]))}, "");
  }

  function restorePlace() {
    if (history.state?.tab) tabButton(history.state.tab)?.click();
    setEditing(Boolean(history.state?.editor));
  }

  function countSelected() {
    const counter = document.querySelector("#selected-count");
    if (!counter) return;
    const everything = editor().querySelector("[name=everything]:checked");
    counter.textContent = everything?.dataset.count ?? editor().querySelectorAll("[name=selected]:checked").length;
  }

  document.addEventListener("click", async ({target}) => {
    const tab = target.closest("#tabs [role=tab]")?.id.replace("-tab-button", "");
    if (tab) history.replaceState({...history.state, tab}, "");
    if (target.id === "toast") say("");
    const button = target.closest("button"), panel = button?.closest(".panel");
    if (!panel) return;
    const data = button.dataset;
    if (data.confirm && !confirm(data.confirm.replace("{n}", document.querySelector("#selected-count")?.textContent))) return;
    if (data.do) act(panel, button);
    if (data.edit) history.pushState({...history.state, editor: JSON.parse(data.edit)}, "");
    if (data.edit) setEditing(true);
    if ("back" in data) go("back");
    if (data.select) {
      for (const box of panel.querySelectorAll("[name=selected], [name=everything]")) box.checked = data.select === "page" && box.name === "selected";
      countSelected();
    }
    if (data.choose) document.getElementById(data.choose).click();
    if (data.camera) {
      const input = document.getElementById(data.camera);
      // A phone's own camera app focuses better, and needs no secure address.
      if (matchMedia("(pointer: coarse)").matches || !navigator.mediaDevices) return input.click();
      const photo = await leafdemo.photograph(document.querySelector("#camera")).catch(() => say(words("camera"), true));
      if (photo) upload(input, [photo]);
    }
  });

  document.addEventListener("change", ({target}) => {
    const panel = target.closest(".panel");
    if (!panel) return;
    countSelected();
    if (target.type === "file") {
      upload(target, target.files);
      target.value = "";  // or choosing the same file again would do nothing
    } else if (target.dataset.do) {
      saveLater(panel, target, heldBy(target), 0);
    }
  });

  document.addEventListener("input", ({target}) => {
    if (target.dataset.wipes) document.getElementById(target.dataset.wipes).style.setProperty("--wipe", `${target.value}%`);
    if (target.matches(TEXT) && target.dataset.do && target.value.trim()) {
      saveLater(target.closest(".panel"), target, heldBy(target), TYPING_MILLISECONDS);
    }
  });

  // Enter presses a form's first button, and must not load a page.
  document.addEventListener("submit", (event) => event.target.method !== "dialog" && event.preventDefault());

  const receiver = () => [...document.querySelectorAll("input[data-receives]")].find((input) => isShown(input.closest(".panel")));
  function receive(event, files) {
    if (!files.length || !receiver()) return;
    event.preventDefault();
    upload(receiver(), files);
  }
  document.addEventListener("dragover", (event) => receiver() && event.preventDefault());
  document.addEventListener("drop", (event) => receive(event, event.dataTransfer.files));
  document.addEventListener("paste", (event) => receive(event, event.clipboardData.files));

  addEventListener("popstate", restorePlace);
  addEventListener("beforeunload", (event) => (unsent.size || Number(document.querySelector("#uploading")?.dataset.count)) && event.preventDefault());
  otherTabs.onmessage = refreshShown;
  document.addEventListener("visibilitychange", () => document.hidden || refreshShown());
})();
