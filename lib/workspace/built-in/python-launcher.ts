import { DAMAGE_PATH } from './protocol.js';

/** The largest file that just-bash can pass to or from Python. */
const FILE_MIB = 8;

/**
 * Runs inside CPython in place of a script. Left alone, just-bash pastes a script into an indented block of its own,
 * which changes multi-line strings and line numbers, leaves the script's folder off the import path, and sends only
 * some functions' absolute paths to /host, where Python sees the shell's files. This text is pasted the same way,
 * so it holds no multi-line string.
 */
export const PYTHON_LAUNCHER = `
def _launch():
    import _io, builtins, errno, io, os, pathlib, posix, runpy, sys, traceback, types

    globals()['_should_redirect'] = lambda path: False
    for name in dir(pathlib.Path):
        if name.startswith('_orig_'):
            setattr(pathlib.Path, name[6:], getattr(pathlib.Path, name))

    def outward(path):
        if not isinstance(path, (str, os.PathLike)):
            return path
        path = os.fspath(path)
        if not isinstance(path, str) or not path.startswith('/') or path.startswith(('/lib/python3', '/dev/std')):
            return path
        return '/host' + os.path.normpath(path)

    def inward(path):
        return (path[5:] or '/') if isinstance(path, str) and (path + '/').startswith('/host/') else path

    class Redirected:
        def __init__(self, function, places):
            self.function, self.places, self.__name__ = function, places, function.__name__

        def __call__(self, *args, **options):
            args = [outward(arg) if place in self.places else arg for place, arg in enumerate(args)]
            options = {key: outward(arg) if key in ('file', 'path') else arg for key, arg in options.items()}
            try:
                return self.function(*args, **options)
            except OSError as error:
                if error.filename:
                    error.filename = inward(error.filename)
                raise

    class Entry:
        def __init__(self, entry):
            self.entry, self.path = entry, inward(entry.path)

        def __getattr__(self, name):
            return getattr(self.entry, name)

        def __fspath__(self):
            return self.path

    class Scan:
        def __init__(self, path='.'):
            with scandir(path) as entries:
                self.entries = iter([Entry(entry) for entry in entries])

        __iter__ = __enter__ = lambda self: self
        __next__ = lambda self: next(self.entries)
        __exit__ = close = lambda self, *failure: None

    scandir, getcwd = Redirected(posix.scandir, (0,)), posix.getcwd
    real_open, real_write, real_stat = Redirected(_io.open, (0,)), posix.write, posix.stat
    most_bytes = ${FILE_MIB} * 2 ** 20
    too_large = 'Python cannot open, write or move a file over ${FILE_MIB} MiB here; split it, or use the shell'

    # The runtime stores a file as it is closed. One that is too large by then is left empty, often with no error.
    def checked_write(descriptor, data):
        if descriptor > 2 and os.lseek(descriptor, 0, os.SEEK_CUR) + memoryview(data).nbytes > most_bytes:
            with real_open('${DAMAGE_PATH}', 'w') as note:
                note.write(too_large)
            raise OSError(errno.EFBIG, too_large)
        return real_write(descriptor, data)

    def checked_open(*args, **options):
        file = real_open(*args, **options)
        if file.writable():
            buffer, descriptor = getattr(file, 'buffer', file), file.fileno()
            getattr(buffer, 'raw', buffer).write = lambda data: checked_write(descriptor, data)
        return file

    # To the runtime a file that is too large does not exist, so appending to it would replace it.
    def refuse_large_files(event, details):
        if event in ('open', 'os.rename', 'os.truncate') and not isinstance(details[0], int):
            try:
                size = real_stat(details[0]).st_size
            except OSError:
                return
            if size > most_bytes and not os.fsdecode(details[0]).startswith('/lib/python3'):
                raise OSError(errno.EFBIG, too_large, details[0])

    sys.addaudithook(refuse_large_files)

    patches = {'scandir': Scan, 'getcwd': lambda: inward(getcwd()), 'symlink': Redirected(posix.symlink, (1,))}
    patches['write'] = checked_write
    for name in 'access chdir chmod listdir lstat mkdir open readlink remove rmdir stat truncate unlink utime'.split():
        patches[name] = Redirected(getattr(posix, name), (0,))
    for name in ('rename', 'replace'):
        patches[name] = Redirected(getattr(posix, name), (0, 1))
    for name, patch in patches.items():
        setattr(posix, name, patch)
        setattr(os, name, patch)
    sys.modules['glob']._StringGlobber.scandir = staticmethod(Scan)
    sys.modules['glob']._StringGlobber.lstat = staticmethod(os.lstat)
    builtins.open = io.open = Redirected(checked_open, ())
    _io.open_code = io.open_code = lambda path: io.open(path, 'rb')
    sys.dont_write_bytecode = True
    sys.path_importer_cache.clear()

    # A socket would make the runtime load a WebSocket package from the host, and end Python without a word.
    def refuse_sockets(event, details):
        if event == 'socket.__new__':
            raise OSError('The sandbox has no network, and no sockets (which asyncio needs too)')

    sys.addaudithook(refuse_sockets)

    args = sys.argv[1:]
    while args and args[0].startswith('-') and args[0] not in ('-', '-c', '-m'):
        del args[:2 if args[0] in ('-W', '-X') else 1]
    first = args[0] if args else '-'
    main = types.ModuleType('__main__')
    launcher, sys.modules['__main__'] = sys.modules['__main__'], main
    sys.path[0] = os.getcwd()
    try:
        if first in ('-c', '-m') and len(args) < 2:
            sys.exit('python3: ' + first + ' needs an argument')
        if first == '-m':
            sys.argv = args[1:]
            return runpy._run_module_as_main(args[1])
        if first == '-c':
            name, source, sys.argv = '<string>', args[1], ['-c', *args[2:]]
        elif first == '-':
            name, source, sys.argv = '<stdin>', sys.stdin.buffer.read(), args or ['']
        else:
            name, sys.argv = os.path.abspath(first), args
            main.__file__, sys.path[0] = name, os.path.dirname(name)
            with io.open_code(name) as script:
                source = script.read()
        exec(compile(source, name, 'exec'), main.__dict__)
    except SystemExit as end:
        if end.code is not None and not isinstance(end.code, int):
            print(end.code, file=sys.stderr)
        raise
    except BaseException as error:
        report = traceback.TracebackException.from_exception(error)
        report.stack[:] = [frame for frame in report.stack if frame.filename != _launch.__code__.co_filename]
        print(''.join(report.format()), end='', file=sys.stderr)
        sys.exit(1)

_launch()
`;
