// Sends the time of each chosen file with its form. It tells how old a download is.
"use strict";

for (const input of document.querySelectorAll("input[type=file]")) {
  input.form.addEventListener("formdata", (event) => {
    const [file] = input.files;
    if (file) event.formData.set(`${input.name}-modified`, file.lastModified);
  });
}
