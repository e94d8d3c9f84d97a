// Stands in for a v4l2loopback device at /dev/video71, under LD_PRELOAD. No other video device
// exists. Frames go to $LOOPBACK/frames, and each format that is set is added to $LOOPBACK/formats.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/videodev2.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int device = -1;

static const char *in_folder(const char *name) {
  static char path[4096];
  snprintf(path, sizeof path, "%s/%s", getenv("LOOPBACK"), name);
  return path;
}

int open(const char *path, int flags, ...) {
  int (*real)(const char *, int, ...) = dlsym(RTLD_NEXT, "open");
  va_list more;
  va_start(more, flags);
  int mode = va_arg(more, int);
  va_end(more);
  if (strncmp(path, "/dev/video", 10)) return real(path, flags, mode);
  if (!strcmp(path, "/dev/video71") && getenv("LOOPBACK"))
    return device = real(in_folder("frames"), O_WRONLY | O_CREAT | O_APPEND, 0600);
  errno = ENOENT;
  return -1;
}

int ioctl(int descriptor, unsigned long request, ...) {
  int (*real)(int, unsigned long, ...) = dlsym(RTLD_NEXT, "ioctl");
  va_list more;
  va_start(more, request);
  void *argument = va_arg(more, void *);
  va_end(more);
  if (descriptor == device && (unsigned)request == (unsigned)VIDIOC_QUERYCAP) {
    struct v4l2_capability *answer = memset(argument, 0, sizeof *answer);
    strcpy((char *)answer->driver, "v4l2 loopback");
    answer->capabilities = V4L2_CAP_VIDEO_OUTPUT;
    return 0;
  }
  if (descriptor == device && (unsigned)request == (unsigned)VIDIOC_S_FMT) {
    struct v4l2_pix_format *format = &((struct v4l2_format *)argument)->fmt.pix;
    FILE *file = fopen(in_folder("formats"), "a");
    fprintf(file, "%ux%u %.4s\n", format->width, format->height, (char *)&format->pixelformat);
    return fclose(file);
  }
  return real(descriptor, request, argument);
}
