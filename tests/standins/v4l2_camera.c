// A USB webcam inside one process, under FFmpeg's real Video4Linux code. Load it with LD_PRELOAD.
//
// /dev/video70 gives 160x120 at 30 fps, and /dev/video71 is its metadata node. $WEBCAM names a
// folder that holds picture.jpg and picture.yuyv, and dev/ to be listed in place of /dev. While the
// folder has a file named raw, silent, unplugged, denied or busy, the camera is so.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/videodev2.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define BUFFERS 16
#define BUFFER_BYTES 65536
#define PERIOD_US 33333
#define DESCRIPTORS 4096

// The state of each open node.
static struct node {
  unsigned capability;  // 0 for any other file
  int blocking, jpeg;
  unsigned queued;  // a bit for each buffer that the driver holds
  long long due_us;
} nodes[DESCRIPTORS];

static const char *in_folder(const char *name) {
  static __thread char path[4096];
  snprintf(path, sizeof path, "%s/%s", getenv("WEBCAM"), name);
  return path;
}

static int is(const char *state) { return access(in_folder(state), F_OK) == 0; }

static int failing(int number) {
  errno = number;
  return -1;
}

static long long now_us(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

static int open_path(const char *path, int flags, int mode) {
  unsigned capability = 0;
  if (strcmp(path, "/dev/video70") == 0) capability = V4L2_CAP_VIDEO_CAPTURE;
  if (strcmp(path, "/dev/video71") == 0) capability = V4L2_CAP_META_CAPTURE;
  if (!capability) return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
  if (is("unplugged")) return failing(ENOENT);
  if (is("denied")) return failing(EACCES);
  int file = memfd_create("buffers", MFD_CLOEXEC);  // which FFmpeg maps, and unmaps as it closes
  if (file < 0 || file >= DESCRIPTORS || ftruncate(file, BUFFERS * BUFFER_BYTES)) return -1;
  nodes[file] = (struct node){.capability = capability, .blocking = !(flags & O_NONBLOCK)};
  return file;
}

int open64(const char *path, int flags, ...) {
  va_list more;
  va_start(more, flags);
  int mode = va_arg(more, int);
  va_end(more);
  return open_path(path, flags, mode);
}
int open(const char *, int, ...) __attribute__((alias("open64")));
int __open64_2(const char *path, int flags) { return open_path(path, flags, 0); }
int __open_2(const char *, int) __attribute__((alias("__open64_2")));

int close(int file) {
  if (file >= 0 && file < DESCRIPTORS) nodes[file].capability = 0;
  return syscall(SYS_close, file);
}

DIR *opendir(const char *path) {
  DIR *(*next)(const char *) = dlsym(RTLD_NEXT, "opendir");
  return next(strcmp(path, "/dev") == 0 ? in_folder("dev") : path);
}

static int give_frame(int file, struct v4l2_buffer *buffer) {
  struct node *node = &nodes[file];
  while (!is("unplugged") && (is("silent") || !node->queued || now_us() < node->due_us)) {
    if (!node->blocking) return failing(EAGAIN);
    usleep(2000);
  }
  if (is("unplugged")) return failing(ENODEV);
  char picture[BUFFER_BYTES];
  int source = open_path(in_folder(node->jpeg ? "picture.jpg" : "picture.yuyv"), O_RDONLY, 0);
  ssize_t length = read(source, picture, sizeof picture);
  close(source);
  buffer->index = __builtin_ctz(node->queued);
  node->queued &= ~(1u << buffer->index);
  buffer->bytesused = pwrite(file, picture, length, buffer->index * BUFFER_BYTES);
  long long taken = now_us();
  buffer->timestamp = (struct timeval){taken / 1000000, taken % 1000000};
  node->due_us = taken + PERIOD_US;
  return 0;
}

int ioctl(int file, unsigned long request, void *data) {
  if (file < 0 || file >= DESCRIPTORS || !nodes[file].capability)
    return syscall(SYS_ioctl, file, request, data);
  struct node *node = &nodes[file];
  struct v4l2_buffer *buffer = data;
  struct v4l2_format *format = data;
  request = (unsigned)request;

  if (request == VIDIOC_QUERYCAP) {
    struct v4l2_capability *about = memset(data, 0, sizeof *about);
    strcpy((char *)about->card, "Desk Camera");
    about->device_caps = node->capability | V4L2_CAP_STREAMING;
    about->capabilities = about->device_caps | V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_DEVICE_CAPS;
  } else if (node->capability != V4L2_CAP_VIDEO_CAPTURE) {
    return failing(ENOTTY);
  } else if (request == VIDIOC_S_FMT || request == VIDIOC_G_FMT) {
    if (request == VIDIOC_S_FMT && is("busy")) return failing(EBUSY);
    if (request == VIDIOC_S_FMT)
      node->jpeg = format->fmt.pix.pixelformat == V4L2_PIX_FMT_MJPEG && !is("raw");
    format->fmt.pix.pixelformat = node->jpeg ? V4L2_PIX_FMT_MJPEG : V4L2_PIX_FMT_YUYV;
    format->fmt.pix.width = 160;
    format->fmt.pix.height = 120;
    format->fmt.pix.field = V4L2_FIELD_NONE;
  } else if (request == VIDIOC_G_PARM || request == VIDIOC_S_PARM) {
    ((struct v4l2_streamparm *)data)->parm.capture.timeperframe = (struct v4l2_fract){1, 30};
  } else if (request == VIDIOC_G_INPUT) {
    *(int *)data = 0;
  } else if (request == VIDIOC_REQBUFS) {
    ((struct v4l2_requestbuffers *)data)->count = BUFFERS;
  } else if (request == VIDIOC_QUERYBUF) {
    buffer->m.offset = buffer->index * BUFFER_BYTES;
    buffer->length = BUFFER_BYTES;
  } else if (request == VIDIOC_QBUF) {
    node->queued |= 1u << buffer->index;
  } else if (request == VIDIOC_DQBUF) {
    return give_frame(file, buffer);
  } else if (request != VIDIOC_ENUMINPUT && request != VIDIOC_S_INPUT &&
             request != VIDIOC_STREAMON && request != VIDIOC_STREAMOFF) {
    return failing(ENOTTY);
  }
  return 0;
}
