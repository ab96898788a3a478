// What the browser remembers. Where storage is forbidden, that is nothing.

function storage(kind) {
  return {
    recall(name) {
      try {
        return window[kind].getItem(`leakline.${name}`);
      } catch {
        return null;
      }
    },
    remember(name, value) {
      try {
        window[kind].setItem(`leakline.${name}`, value);
      } catch {
        // The value then lasts as long as the page.
      }
    },
  };
}

export const betweenVisits = storage("localStorage");
export const withinTab = storage("sessionStorage");
