// JSON values that last as long as the browser tab.
// In a cross-site iframe, such as a notebook's, access to sessionStorage may throw. They then last until a reload.

const fallbackValues = new Map();

export function readStoredValue(key) {
  try {
    return JSON.parse(sessionStorage.getItem(`cooplab:${key}`));
  } catch {
    return fallbackValues.get(key) ?? null;
  }
}

export function writeStoredValue(key, value) {
  try {
    sessionStorage.setItem(`cooplab:${key}`, JSON.stringify(value));
  } catch {
    fallbackValues.set(key, value);
  }
}
