"""A notebook server over stdio: python notebook.py <data folder> [--fault NAME]."""

import sys

# Under a file size limit, Python can leave a cut-off .pyc that breaks every later start.
sys.dont_write_bytecode = True

if __name__ == "__main__":
    import notebook_typed
    from launch import serve
    from note_folder import NoteFolder

    serve("notebook", NoteFolder, {"typed": notebook_typed.add_tools})
