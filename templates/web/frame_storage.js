// Some browsers give a frame no storage. The page then keeps its values only while it is open.
try {
  localStorage.length;
} catch {
  const methods = { removeItem(name) { delete this[name]; } };
  Object.defineProperty(window, "localStorage", { value: Object.create(methods) });
}
