// Stands between the visitor's file and Gradio's photo input.
(() => {
  const WORKING_SIDE = 360;  // as in photos.py
  const SMALL_ENOUGH = 500_000;
  const ours = new WeakSet();

  // Browser and server both decode with libjpeg, so at the same scale they get the same pixels.
  // Those travel losslessly, at a tenth of the bytes, and the answer stays as it would have been.
  async function reduced(file) {
    const [data, [width, height]] = await Promise.all([file.arrayBuffer(), sizeOf(file)]);
    const factor = Math.min(8, 2 ** Math.floor(Math.log2(Math.min(width, height) / WORKING_SIDE)));
    if (factor < 2) return file;
    const desiredWidth = Math.ceil(width / factor), desiredHeight = Math.ceil(height / factor);
    const frame = window.ImageDecoder
      ? (await new ImageDecoder({data, type: file.type, desiredWidth, desiredHeight}).decode()).image
      : await createImageBitmap(file);
    const canvas = new OffscreenCanvas(desiredWidth, desiredHeight);
    const context = canvas.getContext("2d", {alpha: false, willReadFrequently: true});
    context.imageSmoothingQuality = "high";
    context.drawImage(frame, 0, 0, desiredWidth, desiredHeight);
    frame.close();
    const blob = await canvas.convertToBlob({type: "image/webp", quality: 1});  // Safari gives PNG
    return blob.size < file.size ? new File([blob], file.name, {type: blob.type}) : file;
  }

  // Loading an image reads its header only, and gives its upright size.
  function sizeOf(file) {
    const image = new Image();
    return new Promise((resolve, reject) => {
      image.onload = () => resolve([image.naturalWidth, image.naturalHeight]);
      image.onerror = reject;
      image.src = URL.createObjectURL(file);
    }).finally(() => URL.revokeObjectURL(image.src));
  }

  async function prepared(file) {
    // A browser would show what there is of a cut-off file, where the server names the fault.
    const tail = new Uint8Array(await file.slice(-2).arrayBuffer());
    if (file.type === "image/jpeg" && file.size > SMALL_ENOUGH && String(tail) === "255,217") {
      return reduced(file).catch(() => file);
    }
    // Gradio refuses what the browser does not know as an image, and many do not know HEIC.
    return file.type.startsWith("image/") ? file : new File([file], file.name, {type: "image/unknown"});
  }

  async function intercept(event) {
    const {target, dataTransfer: dropped} = event;
    const file = (dropped ?? target).files?.[0];
    if (!file || ours.has(event) || !target.closest(".photo-input")) return;
    event.preventDefault();
    event.stopPropagation();
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(await prepared(file));
    if (!dropped) target.files = dataTransfer.files;
    const again = new DragEvent(event.type, {bubbles: true, cancelable: true, dataTransfer});
    ours.add(again);
    target.dispatchEvent(again);
  }

  document.addEventListener("change", intercept, true);
  document.addEventListener("drop", intercept, true);
  document.addEventListener("click", (event) => {
    if (event.target.matches?.(".photo-input input[type=file]")) {
      event.target.accept = "image/*,.heic,.heif,.avif,.tif,.tiff";
    }
  }, true);
})();
