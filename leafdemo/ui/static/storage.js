// In a frame on another site, as on huggingface.co, a browser may refuse localStorage. The visitor's
// key would then be lost at each reload, so a cookie for this frame stands in for it.
(() => {
  const works = (storage) => {
    try {
      storage().setItem("leafdemo-trial", "1");
      const kept = storage().getItem("leafdemo-trial") === "1";
      storage().removeItem("leafdemo-trial");
      return kept;
    } catch {
      return false;
    }
  };
  const inMemory = new Map();
  const write = (name, value, seconds) => {
    const scope = isSecureContext ? "SameSite=None; Secure; Partitioned" : "SameSite=Lax";
    document.cookie = `${encodeURIComponent(name)}=${encodeURIComponent(value)}; Max-Age=${seconds}; ${scope}`;
  };
  const cookies = {
    setItem: (name, value) => write(name, value, 365 * 86400),
    removeItem: (name) => write(name, "", 0),
    getItem(name) {
      const start = `${encodeURIComponent(name)}=`;
      const found = document.cookie.split("; ").find((cookie) => cookie.startsWith(start));
      return found ? decodeURIComponent(found.slice(start.length)) : null;
    },
  };
  const memory = {
    setItem: (name, value) => inMemory.set(name, value),
    removeItem: (name) => inMemory.delete(name),
    getItem: (name) => inMemory.get(name) ?? null,
  };
  if (works(() => localStorage)) return;
  const kept = works(() => cookies);
  Object.defineProperty(window, "localStorage", {value: kept ? cookies : memory});
  document.documentElement.classList.toggle("forgetful", !kept);
})();
