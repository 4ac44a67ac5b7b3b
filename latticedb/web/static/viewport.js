// Panning and zooming the picture on a stage, by pointer, wheel, keys and buttons.

const MARGIN = 28;
const FOOTER = 44;
const STEP = 1.3;
const PAN = 80;
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export class Viewport {
  x = 0;
  y = 0;
  scale = 1;

  /** `fit` enlarges a small picture by at most `largest`. */
  constructor(stage, largest) {
    this.canvas = stage.querySelector("svg");
    this.layer = this.canvas.firstElementChild;
    this.largest = largest;
    this.canvas.addEventListener("pointerdown", (event) => this.#drag(event));
    this.canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    this.canvas.addEventListener("keydown", (event) => this.#key(event));
    for (const button of stage.querySelectorAll("[data-zoom]")) {
      button.addEventListener("click", () => this.#press(button.dataset.zoom));
    }
    new ResizeObserver(() => this.fitted && this.fit(false)).observe(stage);
  }

  /** A new picture, which lies within this box. */
  show(box, glide) {
    this.box = box;
    this.fit(glide);
  }

  fit(glide = true) {
    const { width, height } = this.canvas.getBoundingClientRect();
    this.fitted = true;
    if (!this.box || !width) return;
    const { box } = this;
    const room = [width - 2 * MARGIN, height - 2 * MARGIN - FOOTER];
    const scale = Math.min(this.largest, room[0] / box.width, room[1] / box.height);
    this.least = scale / 2;
    const x = width / 2 - scale * (box.x + box.width / 2);
    this.#move(x, (height - FOOTER) / 2 - scale * (box.y + box.height / 2), scale, glide);
    this.fitted = true;
  }

  /** Bring this point of the picture to the middle, unless it is in view. */
  reveal(x, y) {
    const { width, height } = this.canvas.getBoundingClientRect();
    const [left, top] = [this.x + this.scale * x, this.y + this.scale * y];
    if (this.fitted || (left > 0 && left < width && top > 0 && top < height - FOOTER)) return;
    this.#move(this.x + width / 2 - left, this.y + height / 2 - top, this.scale, true);
  }

  #move(x, y, scale, glide) {
    Object.assign(this, { x, y, scale, fitted: false });
    this.layer.classList.toggle("gliding", glide);
    this.layer.style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
    this.layer.style.setProperty("--scale", scale);
  }

  #zoom(factor, left, top, glide) {
    if (!this.box) return;
    const scale = Math.min(8, Math.max(this.least, this.scale * factor));
    const grown = scale / this.scale;
    this.#move(left + grown * (this.x - left), top + grown * (this.y - top), scale, glide);
  }

  #press(action) {
    const { width, height } = this.canvas.getBoundingClientRect();
    if (action === "fit") this.fit();
    else this.#zoom(action === "in" ? STEP : 1 / STEP, width / 2, height / 2, true);
  }

  #wheel(event) {
    event.preventDefault();
    const { left, top } = this.canvas.getBoundingClientRect();
    // A pinch on a touchpad arrives as a wheel with Ctrl, in much smaller steps.
    const factor = Math.exp(-event.deltaY * (event.ctrlKey ? 0.01 : 0.002));
    this.#zoom(factor, event.clientX - left, event.clientY - top, false);
  }

  #key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
    const action = { "+": "in", "=": "in", "-": "out", 0: "fit" }[event.key];
    const way = ARROWS[event.key];
    if (action) this.#press(action);
    else if (way) this.#move(this.x + PAN * way[0], this.y + PAN * way[1], this.scale, true);
    else return;
    event.preventDefault();
  }

  #drag(down) {
    if (down.button) return;
    const { x, y } = this;
    const listening = new AbortController();
    const { signal } = listening;
    const follow = (event) => {
      const [right, lower] = [event.clientX - down.clientX, event.clientY - down.clientY];
      // Capturing takes the click away from what was pressed, so a tremor must not do it.
      if (Math.hypot(right, lower) > 4) this.canvas.setPointerCapture(down.pointerId);
      if (this.canvas.hasPointerCapture(down.pointerId)) {
        this.#move(x + right, y + lower, this.scale, false);
      }
    };
    addEventListener("pointermove", follow, { signal });
    addEventListener("pointerup", () => listening.abort(), { signal });
    addEventListener("pointercancel", () => listening.abort(), { signal });
  }
}
