subdir('system')
subdir('user')
