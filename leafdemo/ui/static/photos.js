// Makes a large photo small enough for a weak signal, and takes one with a computer's camera.
(() => {
  const WORKING_SIDE = 360;  // as in photos/loading.py
  const SMALL_ENOUGH = 500_000;
  const LOOPBACK_MILLISECONDS = 30;  // for the 20 kB of a style sheet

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

  // To resist fingerprinting, Firefox and others hand back noise in place of a canvas's pixels.
  function canvasIsTruthful() {
    const context = new OffscreenCanvas(16, 16).getContext("2d", {willReadFrequently: true});
    const drawn = new Uint8ClampedArray(1024).map((_, at) => (at % 4 === 3 ? 255 : (at * 37) % 251));
    context.putImageData(new ImageData(drawn, 16), 0, 0);
    return context.getImageData(0, 0, 16, 16).data.every((value, at) => value === drawn[at]);
  }

  // Then sending the whole file is quicker than reducing it. The link is timed, as "localhost" may be a
  // forwarded port, and `navigator.connection` tells only of the way to the internet.
  async function serverIsOnThisComputer() {
    if (!["localhost", "127.0.0.1", "[::1]"].includes(location.hostname)) return false;
    const options = {cache: "no-store", signal: AbortSignal.timeout(LOOPBACK_MILLISECONDS)};
    return fetch("theme.css", options).then((response) => response.arrayBuffer()).then(() => true, () => false);
  }

  leafdemo.lightened = async (file) => {
    if (file.type !== "image/jpeg" || file.size <= SMALL_ENOUGH || await serverIsOnThisComputer()) return file;
    try {
      // A browser would show what there is of a cut-off file, where the server names the fault.
      const tail = new Uint8Array(await file.slice(-2).arrayBuffer());
      return String(tail) === "255,217" && canvasIsTruthful() ? await reduced(file) : file;
    } catch {
      return file;
    }
  };

  // Resolves to the photo, or to null if the person closes the dialog.
  leafdemo.photograph = async (dialog) => {
    const video = dialog.querySelector("video");
    const wish = {facingMode: {ideal: "environment"}, width: {ideal: 1920}};
    video.srcObject = await navigator.mediaDevices.getUserMedia({video: wish});
    dialog.returnValue = "";
    dialog.showModal();
    await new Promise((resolve) => dialog.addEventListener("close", resolve, {once: true}));
    const canvas = Object.assign(document.createElement("canvas"), {width: video.videoWidth, height: video.videoHeight});
    canvas.getContext("2d").drawImage(video, 0, 0);
    video.srcObject.getTracks().forEach((track) => track.stop());
    if (dialog.returnValue !== "take" || !canvas.width) return null;
    if (!canvasIsTruthful()) throw new Error("The browser withholds a canvas's pixels.");
    const blob = await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.95));
    return new File([blob], `camera-${Date.now()}.jpg`, {type: blob.type});
  };
})();
